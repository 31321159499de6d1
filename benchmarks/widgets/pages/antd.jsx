import { Checkbox, DatePicker, Dropdown, Flex, Form, Select, Slider, Switch, Table, Tree, Upload } from "antd";
import { ACCOUNTS, COUNTRIES, options, ORDER_COLUMNS, orders, PEOPLE, TAGS } from "./shared/data.js";
import { render, useValues } from "./shared/react.jsx";

const ROWS = orders(45);
const COLUMNS = Object.entries(ORDER_COLUMNS).map(([dataIndex, title]) => ({
  dataIndex, title, sorter: dataIndex === "amount" && ((a, b) => a.amount - b.amount),
}));
const node = (title, ...children) => ({ title, key: title, children });
const TEAMS = [node("Sales", node("Retail"), node("Wholesale")), node("Finance", node("Payroll"), node("Audit"))];
const ACTIONS = ["Duplicate", "Archive"].map((label) => ({ label, key: label }));

function Page() {
  const [values, set] = useValues({
    discount: 20, alerts: false, terms: false, teams: [], team: [], selected: [], sort: null, page: 1, file: null, action: null,
  });
  const changed = (fields) => {
    for (const [name, value] of Object.entries(fields)) set(name)(value?.format?.("YYYY-MM-DD") ?? value);
  };
  const receive = (file) => {
    file.text().then((text) => set("file")({ name: file.name, text }));
    return false;
  };
  return (
    <Flex gap="large">
      <Form layout="vertical" style={{ width: 300 }} initialValues={values} onValuesChange={changed}>
        <Form.Item label="Country" name="country"><Select options={options(COUNTRIES)} /></Form.Item>
        <Form.Item label="Tags" name="tags"><Select mode="multiple" options={options(TAGS)} /></Form.Item>
        <Form.Item label="Owner" name="owner"><Select showSearch options={options(PEOPLE)} /></Form.Item>
        <Form.Item label="Account" name="account"><Select options={options(ACCOUNTS)} /></Form.Item>
        <Form.Item label="Due date" name="due"><DatePicker /></Form.Item>
        <Form.Item label="Discount" name="discount"><Slider /></Form.Item>
        <Form.Item label="Email alerts" name="alerts"><Switch /></Form.Item>
        <Form.Item name="terms" valuePropName="checked"><Checkbox>Accept terms</Checkbox></Form.Item>
      </Form>
      <Flex vertical gap="large" style={{ width: 240 }}>
        <Tree checkable treeData={TEAMS} onCheck={set("teams")} onSelect={set("team")} />
        <div><Upload.Dragger beforeUpload={receive}><p>Click or drag a file here</p></Upload.Dragger></div>
        <Dropdown trigger={["contextMenu"]} menu={{ items: ACTIONS, onClick: ({ key }) => set("action")(key) }}>
          <div style={{ padding: 24, background: "#f5f5f5" }}>Quarterly report</div>
        </Dropdown>
      </Flex>
      <Table rowKey="id" dataSource={ROWS} columns={COLUMNS} rowSelection={{ onChange: set("selected") }}
        onChange={(paging, _, sorter) => changed({ page: paging.current, sort: sorter.order ?? null })} />
    </Flex>
  );
}

render(<Page />);
