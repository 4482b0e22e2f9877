# Dark shades from the 256-colour palette, for a light background.
muted: 240
border: 245
key: bold 25
pending: 130
accepted: 22
rejected: 124
widened: bold 90
dropped: 25
good: 22
warning: bold 130
danger: bold 124
added: 22
removed: 124
