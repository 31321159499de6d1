// Gives the address of a PDF that the page made a type that the browser downloads. Its own viewer would show the PDF
// only after the page has revoked the address or has gone, and then nothing could save it.
// A file keeps its type, since the page may read it from the address again to upload it.
URL.createObjectURL = new Proxy(URL.createObjectURL, {
  apply(create, self, given) {
    const [blob] = given;
    const isMadePdf = blob instanceof Blob && !(blob instanceof File) && blob.type.startsWith("application/pdf");
    return Reflect.apply(create, self, isMadePdf ? [blob.slice(0, blob.size, "application/x-pdf")] : given);
  },
});
