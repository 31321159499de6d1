export const COUNTRIES = ["Austria", "Belgium", "Denmark", "Finland", "France", "Germany", "Norway", "Portugal", "Spain", "Sweden"];
export const TAGS = ["Urgent", "Billing", "Legal", "Export", "Internal"];
export const PEOPLE = ["Ada Berg", "Bruno Costa", "Chen Wei", "Dana Novak", "Emil Holm", "Farah Aziz"];

export const padded = (number, width) => String(number).padStart(width, "0");
export const range = (count) => Array.from({ length: count }, (_, index) => index + 1);
export const options = (names) => names.map((name) => ({ value: name, label: name }));
export const ACCOUNTS = range(500).map((n) => `Account ${padded(n, 3)}`);

/** Orders with leading zeros in `zip`, a `note` that is mostly empty, and amounts that all differ. */
export const orders = (count) =>
  range(count).map((n) => ({
    id: `A-${padded(n, 4)}`,
    customer: PEOPLE[n % PEOPLE.length],
    zip: padded((n * 97) % 9000, 5),
    note: n % 3 ? "" : "Call first",
    amount: ((n * 37) % 1009) + 1,
    country: COUNTRIES[n % COUNTRIES.length],
  }));
export const ORDER_COLUMNS = { id: "Order", customer: "Customer", zip: "Zip", note: "Note", amount: "Amount" };

/** Answers a search late, as a server does. */
export const searchAccounts = (term) =>
  new Promise((resolve) => {
    const found = ACCOUNTS.filter((name) => name.toLowerCase().includes(term.toLowerCase()));
    setTimeout(resolve, 300, found.slice(0, 20));
  });

export const ARTICLE =
  "<h2>Spring meeting</h2>" +
  '<p>We meet on <strong>12 March</strong> in the main hall. Read the <a href="/agenda">agenda</a> first.</p>' +
  "<ul><li><p>Bring your badge</p></li><li><p>Lunch is <em>free</em></p></li></ul>" +
  "<p>Questions go to the office.</p>";

export const SOURCE = range(300)
  .map((n) => (n % 10 === 1 ? `[section_${n}]` : `  limit_${n} = ${n * 10}`))
  .join("\n");
