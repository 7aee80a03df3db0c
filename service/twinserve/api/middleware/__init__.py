"""Plain ASGI middleware; the `@app.middleware` kind would hide hang-ups."""
