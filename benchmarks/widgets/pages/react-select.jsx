import Select from "react-select";
import AsyncSelect from "react-select/async";
import { COUNTRIES, options, searchAccounts, TAGS } from "./shared/data.js";
import { render, useValues } from "./shared/react.jsx";

function Page() {
  const [, set] = useValues({ country: null, tags: [], account: null });
  return (
    <div style={{ display: "grid", gap: 12, width: 400 }}>
      <label htmlFor="country">Country</label>
      <Select inputId="country" options={options(COUNTRIES)} onChange={({ value }) => set("country")(value)} />
      <label htmlFor="tags">Tags</label>
      <Select inputId="tags" isMulti options={options(TAGS)} onChange={(all) => set("tags")(all.map(({ value }) => value))} />
      <label htmlFor="account">Account</label>
      <AsyncSelect inputId="account" loadOptions={(term) => searchAccounts(term).then(options)}
        onChange={({ value }) => set("account")(value)} />
    </div>
  );
}

render(<Page />);
