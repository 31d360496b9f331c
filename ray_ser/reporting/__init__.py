"""What people read: the HTML report and the labelling export."""
