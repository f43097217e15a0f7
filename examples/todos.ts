// What is left to do? Each marked comment, under the function or class that holds it.
return await src.find("(#|//|/\\*|--) *(TODO|FIXME|XXX|HACK)\\b");
