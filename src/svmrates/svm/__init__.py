"""Kernel SVMs with no offset, equation (5). `dispatch` is the entry point for every fit."""
