# No colour at all. NO_COLOR selects it.
muted: plain
border: plain
key: bold
pending: bold
accepted: plain
rejected: underlined
widened: bold underlined
dropped: plain
good: plain
warning: bold
danger: bold underlined
added: bold
removed: plain
