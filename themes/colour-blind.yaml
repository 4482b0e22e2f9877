# Blue against orange in place of green against red.
key: bold
pending: bold
accepted: 33
rejected: 208
widened: bold underlined 208
dropped: 33
good: 33
warning: bold 208
danger: bold reversed 208
added: 33
removed: 208
