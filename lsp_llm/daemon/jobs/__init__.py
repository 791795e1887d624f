"""What a model can be asked to do, each as steps that the scheduler can interleave."""
