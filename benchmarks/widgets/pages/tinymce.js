import { ARTICLE } from "./shared/data.js";

document.getElementById("article").value = ARTICLE.replaceAll("<li><p>", "<li>").replaceAll("</p></li>", "</li>");
window.tinymce
  .init({ selector: "#article", license_key: "gpl", plugins: "lists link", convert_urls: false, height: 500 })
  .then(([editor]) => (window.state = () => ({ text: editor.getContent().replaceAll("\n", "") })));
