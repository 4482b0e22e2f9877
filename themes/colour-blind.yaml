# Blue against orange in place of green against red.
pending: bold 33
widened: bold underlined 208
danger: bold reversed 208
added: 33
removed: 208
