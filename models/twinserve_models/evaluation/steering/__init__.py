"""The Gemini paper's protocol and metrics, under judges that are independent of the heads."""
