"""Edit one entry of a settings file and leave every other character alone.

Each function takes text and returns text. A file that cannot be understood raises ValueError.
"""
