"""magicgui controls and forms, made from the classes that declare the options."""
