"""llama.cpp: a loaded model, its caches, and how much of the machine it takes."""
