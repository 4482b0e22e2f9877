# No colour at all. NO_COLOR selects it.
muted: plain
border: plain
pending: bold
rejected: underlined
widened: bold underlined
danger: bold underlined
added: bold
removed: plain
