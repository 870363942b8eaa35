"""A launch for a kernel that came without one."""
