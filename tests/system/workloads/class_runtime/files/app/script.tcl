set draft [file tempfile name /tmp/numbers]
puts $draft "3\n1\n2"
close $draft
file rename $name /tmp/numbers
after 10 {set sorted [exec sort /tmp/numbers]}
vwait sorted
file delete /tmp/numbers
puts [join $sorted ,]
