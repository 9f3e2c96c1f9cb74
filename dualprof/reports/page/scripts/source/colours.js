// A file's lines, with syntax colours.
import { element } from "dom.js";
import hljs from "vendor/highlight.js";

const LARGEST_COLOURED = 500_000;
const DIRECTIVE = /^(\s*#\s*pragma\s+|\s*!\$|[c*]\$)(omp|acc)\b/i;

/** For each line, its parts as [class, text]. */
function tokens(text, language) {
  if (text.length > LARGEST_COLOURED) return text.split("\n").map((line) => [["", line]]);
  const html = hljs.highlight(text, { language, ignoreIllegals: true }).value;
  const { content } = element("template", { innerHTML: html }); // which is inert
  const walker = document.createTreeWalker(content, NodeFilter.SHOW_TEXT);
  const lines = [[]];
  for (let node; (node = walker.nextNode());) {
    node.data.split("\n").forEach((part, index) => {
      if (index) lines.push([]);
      if (part) lines.at(-1).push([node.parentElement?.className ?? "", part]);
    });
  }
  return lines;
}

/** An element for each line. Directives stand out, though to Fortran they are comments. */
export function colouredLines(text, language) {
  let goesOn = false;
  return tokens(text.replace(/\n$/, ""), language).map((parts) => {
    const whole = parts.map(([, part]) => part).join("");
    const isDirective = goesOn || DIRECTIVE.test(whole);
    goesOn = isDirective && whole.endsWith("\\");
    const nodes = parts.map(([className, part]) => (className ? element("span", { className }, part) : part));
    return element("span", { className: isDirective ? "text directive" : "text" }, ...nodes);
  });
}
