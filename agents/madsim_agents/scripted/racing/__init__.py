"""Racing drivers and traffic. All give targets, which the world's PIDs hold."""
