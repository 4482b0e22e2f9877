# The terminal's own foreground and background, with its named colours.
# Colour means attention: red for what needs a look, and yellow for what needs a decision.
# Every theme starts from this one and overrides only the roles that it names.
text: plain
muted: dim
border: dim
heading: bold
key: bold
selection: reversed
pending: bold yellow
accepted: plain
rejected: plain
widened: bold red
dropped: plain
good: plain
warning: bold
danger: bold red
added: green
removed: red
