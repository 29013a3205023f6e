"""`report.html`: one page that needs no network, and its figures as SVG."""
