// Starts the parts that this page has. They know each other only through the selection.
import { byId } from "dom.js";
import { showHotspots } from "hotspots/hotspots.js";
import { followLinks } from "links.js";
import { showSource } from "source/pane.js";
import { animateTables } from "tables.js";
import { showTimeline } from "timeline/timeline.js";

followLinks();
animateTables();
await Promise.all([byId("timeline-data") && showTimeline(), byId("profile-data") && showHotspots(), showSource()]);
document.body.dataset.ready = "";
