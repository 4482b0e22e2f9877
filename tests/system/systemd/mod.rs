//! The exports for a host, each run by its real engine in a virtual machine.

mod drop_in;
mod host;

use std::fs;

use crate::lab::Vm;
use crate::support::{Run, Scratch, project};

/// A test's folder in a guest, with the scripts of `guest/` in it.
struct Bench {
    vm: &'static Vm,
    folder: &'static str,
}

impl Bench {
    fn new(vm: &'static Vm, folder: &'static str) -> Self {
        let scripts = fs::read_dir(project("tests/system/systemd/guest")).unwrap();
        vm.put(folder, &scripts.map(|entry| entry.unwrap().path()).collect::<Vec<_>>());
        Self { vm, folder }
    }

    /// Runs `commands` with the functions of one script.
    #[track_caller]
    fn run(&self, script: &str, commands: &str) -> Run {
        let folder = self.folder;
        self.vm.run(&format!("cd {folder}\n. ./common.sh\n. ./{script}\n{commands}\n")).exits(0)
    }

    fn path(&self, name: &str) -> std::path::PathBuf {
        self.vm.shared(self.folder).join(name)
    }

    /// An approved `app.yaml` for what the guest recorded in `place`.
    fn approve(&self, place: &str, baseline: &str) -> Scratch {
        let scratch = Scratch::with_copy_of(self.path(place).to_str().unwrap());
        let request = format!(
            "workload: {{skill_ref: lab/app@1}}\nbaseline: {baseline}\nevidence: [evidence]\n"
        );
        scratch.write("app.yaml", request).approve("app.yaml");
        scratch
    }

    /// Puts one export in the guest as `file`.
    fn export(&self, scratch: &Scratch, flags: &[&str], file: &str) {
        let exported = scratch.run(&[&["export", "app.yaml"], flags].concat()).exits(0);
        fs::create_dir_all(self.path(file).parent().unwrap()).unwrap();
        fs::write(self.path(file), exported.stdout).unwrap();
    }
}
