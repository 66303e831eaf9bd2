// Follows the page's one link, and takes the query along.
"use strict";

location.replace(document.links[0].href + location.search + location.hash);
