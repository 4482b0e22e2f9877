# Bright on black whatever the terminal's background, and nothing dimmed.
text: 231 on 16
muted: plain
border: plain
heading: bold
selection: bold reversed
pending: bold 226
widened: bold 231 on 124
danger: bold 231 on 124
added: 46
removed: 210
