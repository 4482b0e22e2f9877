//! The answers that give names to addresses, whole or cut.

use std::net::{IpAddr, SocketAddr};

use super::Step;
use super::actors::Key;
use super::socket::Transport;
use super::traffic::payload;
use crate::evidence::Verb;
use crate::evidence::alarms::{self, Watch};
use crate::evidence::dns::{Answer, Family};
use crate::evidence::name_service::Question;
use crate::evidence::signs::Sign;
use crate::posture::{DNS_PORT, Destination, Host};

const MOST_CUT_ANSWERS: usize = 64;
const MOST_QUESTIONS: usize = 1024;

/// The answers to one process whose addresses strace cut off, and that no connection has followed yet.
#[derive(Clone, Default)]
pub struct CutAnswers {
    waiting: Vec<(Option<Host>, Family)>,
    /// How many new addresses were contacted that could belong to more than one of them.
    unclear: usize,
}

impl CutAnswers {
    fn add(&mut self, name: Option<Host>, family: Family) {
        let answer = (name, family);
        if self.waiting.len() < MOST_CUT_ANSWERS && !self.waiting.contains(&answer) {
            self.waiting.push(answer);
        }
    }

    fn forget(&mut self, names: &[Host]) {
        self.waiting.retain(|(name, _)| name.as_ref().is_none_or(|name| !names.contains(name)));
    }

    /// The name for a new address, if only one can be meant.
    fn claim(&mut self, address: IpAddr) -> Option<Host> {
        let fitting = self.waiting.iter().filter(|(_, family)| family.includes(address));
        let mut names: Vec<_> = fitting.map(|(name, _)| name.clone()).collect();
        names.sort();
        names.dedup();
        if let ([Some(name)], 0) = (&names[..], self.unclear) {
            self.forget(std::slice::from_ref(name));
            return Some(name.clone());
        }
        self.unclear += usize::from(!names.is_empty());
        if !names.is_empty() && self.unclear >= names.len() {
            self.waiting.retain(|(name, _)| !names.contains(name));
            self.unclear = 0;
        }
        None
    }
}

impl Step<'_, '_> {
    pub(super) fn note_answer(&mut self, Answer { name, addresses, lost }: Answer) {
        if let Some(name) = &name {
            let (place, call) = (self.place, self.call.syscall);
            let citation = || place.cite(Some(call), name.to_string());
            self.machine.ledger.egress.learn(name, &addresses, citation);
            self.note_named_act(Verb::LooksUp, Key::None, || name.to_string());
        }
        if let Some(family) = lost {
            self.task.process.cut_answers.borrow_mut().add(name, family);
            self.sign(Sign::CutAnswer);
        }
    }

    pub(super) fn name_by_cut_answer(&mut self, peer: SocketAddr, service: &Destination) {
        let mut cut = self.task.process.cut_answers.borrow_mut();
        if cut.waiting.is_empty() || peer.port() == DNS_PORT {
            return;
        }
        let egress = &mut self.machine.ledger.egress;
        let names = egress.names_of(peer);
        cut.forget(&names);
        // An inferred name must not hide an address that raises an alarm.
        if names.is_empty()
            && !egress.is_known_unnamed(peer.ip())
            && alarms::watch(Verb::Reaches, &service.to_string()) == Watch::No
            && let Some(name) = cut.claim(peer.ip())
        {
            egress.name_addresses(&name, &[peer.ip()]);
        }
    }

    /// False if the socket leads to no name service.
    pub(super) fn ask_name_service(&mut self) -> bool {
        let transport =
            self.machine.run.has_name_service.then(|| self.socket_used().get().transport);
        let Some(Transport::Names(service)) = transport else { return false };
        let question = Question::sent(service, &payload(self.argument(1)));
        let questions = &mut self.machine.run.questions;
        questions.remove(&self.pid);
        if questions.len() >= MOST_QUESTIONS {
            questions.clear();
        }
        questions.extend(question.map(|question| (self.pid, question)));
        true
    }

    pub(super) fn hear_name_service(&mut self) {
        let (data, questions) = (self.argument(1), &mut self.machine.run.questions);
        let Some(question) = questions.get_mut(&self.pid) else { return };
        let is_cut = data.0.ends_with(b"\"...") || data.contains("\"..., iov_len=");
        let Some(answer) = question.hear(&payload(data), is_cut) else { return };
        questions.remove(&self.pid);
        if !answer.addresses.is_empty() || answer.lost.is_some() {
            self.note_answer(answer);
        }
    }
}
