"""The actions for `--host`: the tools of the small shop, which starts afresh in each process."""

from shop import Shop

actions = Shop().tools()
