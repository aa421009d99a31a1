# Class names in id order: a mask's pixel value is an index into this list.
string[] names
