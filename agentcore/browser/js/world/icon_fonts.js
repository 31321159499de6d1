// Tells which text is drawn as icons. Only the first family counts: a text font may have an icon font behind it.
const firstFamily = (style) => style.fontFamily.split(",", 1)[0];

// Such a font draws a whole word, such as "delete", as one icon.
export const hasIconsForWords = (style) => /material (icons|symbols)/i.test(firstFamily(style));

// Such a font may draw a style sheet's letter as an icon. Most draw an element's own words as words.
export const hasIcons = (style) => /(?<!lex|sil|rub)icon|awesome|symbols|glyph|(?<!hea)dings|fontello|icomoon/i.test(firstFamily(style));
