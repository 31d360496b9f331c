"""What people read: the HTML report, summaries, a call in the terminal and the labelling export."""
