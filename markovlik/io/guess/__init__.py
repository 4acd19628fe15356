"""Every guess about a file: its format, its header, its layout and its columns' roles."""
