// Sphinx fetches each page that a search finds, to quote from it. A browser forbids that at a file: address.
if (location.protocol === "file:") DOCUMENTATION_OPTIONS.SHOW_SEARCH_SUMMARY = false;
