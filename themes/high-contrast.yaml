# Bright on black whatever the terminal's background, and nothing dimmed.
text: 231 on 16
muted: plain
border: plain
heading: bold
key: bold 51
selection: bold reversed
pending: bold 226
accepted: bold 46
rejected: bold 210
widened: bold 213
dropped: 51
good: bold 46
warning: bold 226
danger: bold 231 on 124
added: 46
removed: 210
