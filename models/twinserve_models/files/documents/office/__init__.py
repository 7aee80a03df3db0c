"""Word documents and Excel workbooks: archives of XML, which are edited and never rebuilt."""
