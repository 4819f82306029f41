"""What every hot loop runs on: the compiler, vector words, threads and progress."""
