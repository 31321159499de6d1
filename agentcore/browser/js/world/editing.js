// The page's side of editing long or formatted text.

export const editingCalls = {};
