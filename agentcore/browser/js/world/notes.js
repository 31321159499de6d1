// What a scan learns about a few elements before it comes to them, so that it need not ask every element.
export const NO_NOTES = Object.freeze({
  suspect: false, // a style may hide it
  cursor: "", // under :hover
  before: false, // a style may give it text
  after: false,
  role: "", // from a listener on an ancestor
  draws: null, // the concealed field that it is drawn for
  isDrawn: false, // it is such a field
});

export class Notes extends Map {
  add(element, facts) {
    this.set(element, { ...(this.get(element) ?? NO_NOTES), ...facts });
  }
}
