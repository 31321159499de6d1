import {
  Button, Cell, Checkbox, Column, ComboBox, DateField, DateInput, DateSegment, Input, Label, ListBox, ListBoxItem, Menu,
  MenuItem, MenuTrigger, Popover, Radio, RadioGroup, Row, Select, SelectValue, Slider, SliderOutput, SliderThumb,
  SliderTrack, Switch, Table, TableBody, TableHeader,
} from "react-aria-components";
import "./react-aria.css";
import { COUNTRIES, ORDER_COLUMNS, orders, PEOPLE } from "./shared/data.js";
import { render, useValues } from "./shared/react.jsx";

const list = (names) => (
  <Popover><ListBox>{names.map((name) => <ListBoxItem key={name} id={name}>{name}</ListBoxItem>)}</ListBox></Popover>
);

function Orders({ sort, set }) {
  const rows = orders(8);
  if (sort) rows.sort((a, b) => (a.amount - b.amount) * (sort.direction === "ascending" ? 1 : -1));
  return (
    <Table aria-label="Orders" selectionMode="multiple" sortDescriptor={sort} onSortChange={set("sort")}
      onSelectionChange={(keys) => set("selected")([...keys])}>
      <TableHeader>
        {Object.entries(ORDER_COLUMNS).map(([id, title]) => (
          <Column key={id} id={id} isRowHeader={id === "id"} allowsSorting={id === "amount"}>{title}</Column>
        ))}
      </TableHeader>
      <TableBody items={rows}>
        {(row) => <Row>{Object.keys(ORDER_COLUMNS).map((id) => <Cell key={id}>{row[id]}</Cell>)}</Row>}
      </TableBody>
    </Table>
  );
}

function Page() {
  const [values, set] = useValues({
    terms: false, alerts: false, shipping: "Standard", country: null, owner: null, start: null, discount: 20, action: null,
    sort: null, selected: [],
  });
  return (
    <>
      <Checkbox onChange={set("terms")}><div className="mark" />Accept terms</Checkbox>
      <Switch onChange={set("alerts")}><div className="mark" />Email alerts</Switch>
      <RadioGroup value={values.shipping} onChange={set("shipping")}>
        <Label>Shipping</Label><Radio value="Standard">Standard</Radio><Radio value="Express">Express</Radio>
      </RadioGroup>
      <Select onChange={set("country")}>
        <Label>Country</Label><Button><SelectValue /> <span aria-hidden="true">▼</span></Button>{list(COUNTRIES)}
      </Select>
      <ComboBox onSelectionChange={set("owner")}><Label>Owner</Label><Input /><Button>▼</Button>{list(PEOPLE)}</ComboBox>
      <DateField onChange={(date) => set("start")(date?.toString() ?? null)}>
        <Label>Start date</Label><DateInput>{(segment) => <DateSegment segment={segment} />}</DateInput>
      </DateField>
      <Slider value={values.discount} onChange={set("discount")}>
        <Label>Discount</Label><SliderOutput /><SliderTrack><SliderThumb /></SliderTrack>
      </Slider>
      <MenuTrigger>
        <Button>Actions</Button>
        <Popover>
          <Menu onAction={set("action")}><MenuItem id="Duplicate">Duplicate</MenuItem><MenuItem id="Archive">Archive</MenuItem></Menu>
        </Popover>
      </MenuTrigger>
      <Orders sort={values.sort} set={set} />
    </>
  );
}

render(<Page />);
