import $ from "jquery";
import addSelect2 from "select2";
import "select2/dist/css/select2.css";
import { COUNTRIES, searchAccounts, TAGS } from "./shared/data.js";

function transport({ data }, success) {
  searchAccounts(data.term).then((names) => success({ results: names.map((text) => ({ id: text, text })) }));
  return {};
}

addSelect2(window, $);
$("#country").select2({ width: "300px", placeholder: "Choose one", data: COUNTRIES });
$("#tags").select2({ width: "300px", data: TAGS });
$("#account").select2({ width: "300px", placeholder: "Search", minimumInputLength: 2, ajax: { delay: 250, transport } });
window.state = () => ({ country: $("#country").val(), tags: $("#tags").val(), account: $("#account").val() });
