# Dark shades from the 256-colour palette, for a light background.
muted: 240
border: 245
pending: bold 130
widened: bold 124
danger: bold 124
added: 22
removed: 124
