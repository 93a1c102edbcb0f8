"""Simulated storms and what each sensor would make of them."""
