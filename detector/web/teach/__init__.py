"""The teaching page: `app.py` answers it, and `static/` holds it."""
