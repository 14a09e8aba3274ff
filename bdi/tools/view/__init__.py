"""A run as one web page.

`recording` replays the journal and notes what changes in each cycle. `page/` has the script and
styles that show it, and `document` puts the two in one file.
"""
