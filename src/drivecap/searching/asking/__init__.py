"""Questions about a stretch of footage, answered from its facts, or by a VLM where they are about looks."""
