# The terminal's own foreground and background, with its named colours.
# Every theme starts from this one and overrides only the roles that it names.
text: plain
muted: dim
border: dim
heading: bold
key: bold cyan
selection: reversed
pending: yellow
accepted: green
rejected: red
widened: bold magenta
dropped: cyan
good: green
warning: bold yellow
danger: bold red
added: green
removed: red
