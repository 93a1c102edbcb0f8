"""Inputs of the survey's smaller methods. Each function turns `Records` into `Samples`."""
