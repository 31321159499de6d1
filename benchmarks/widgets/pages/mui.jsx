import DeleteIcon from "@mui/icons-material/Delete";
import EditIcon from "@mui/icons-material/Edit";
import {
  Autocomplete, Button, Checkbox, Dialog, DialogActions, DialogContent, DialogTitle, FormControl, FormControlLabel,
  FormLabel, IconButton, InputLabel, Menu, MenuItem, Pagination, Radio, RadioGroup, Rating, Select, Slider, Stack,
  Switch, Tab, Tabs, TextField, Typography,
} from "@mui/material";
import { DataGrid } from "@mui/x-data-grid";
import { DateField, DatePicker, LocalizationProvider } from "@mui/x-date-pickers";
import { AdapterDayjs } from "@mui/x-date-pickers/AdapterDayjs";
import dayjs from "dayjs";
import { useState } from "react";
import { COUNTRIES, ORDER_COLUMNS, orders, PEOPLE, TAGS } from "./shared/data.js";
import { render, useValues } from "./shared/react.jsx";

const ROWS = orders(60);
const COLUMNS = Object.entries(ORDER_COLUMNS).map(([field, headerName]) => ({ field, headerName, width: 150 }));

function Choice({ label, names, onChange, ...rest }) {
  return (
    <FormControl sx={{ width: 220 }}>
      <InputLabel id={label}>{label}</InputLabel>
      <Select labelId={label} label={label} onChange={(event) => onChange(event.target.value)} {...rest}>
        {names.map((name) => <MenuItem key={name} value={name}>{name}</MenuItem>)}
      </Select>
    </FormControl>
  );
}

function Page() {
  const [values, set] = useValues({
    country: "", tags: [], owner: null, terms: false, alerts: false, shipping: "Standard", discount: 20, rating: 2,
    start: null, due: "2027-03-10", action: null, name: "", tab: "Summary", icon: null, page: 1, sort: [], selected: [],
  });
  const [menu, setMenu] = useState(null);
  const [draft, setDraft] = useState(null);
  const second = (name) => (_, value) => set(name)(value);
  const day = (name) => (value) => set(name)(value?.format("YYYY-MM-DD") ?? null);
  const row = { direction: "row", spacing: 3, sx: { alignItems: "center" } };
  return (
    <Stack spacing={3}>
      <Stack {...row}>
        <Choice label="Country" names={COUNTRIES} value={values.country} onChange={set("country")} />
        <Choice label="Tags" names={TAGS} multiple value={values.tags} onChange={set("tags")} />
        <Autocomplete options={PEOPLE} sx={{ width: 220 }} value={values.owner} onChange={second("owner")}
          renderInput={(params) => <TextField {...params} label="Owner" />} />
      </Stack>
      <Stack {...row}>
        <FormControlLabel label="Accept terms" control={<Checkbox checked={values.terms} onChange={second("terms")} />} />
        <FormControlLabel label="Email alerts" control={<Switch checked={values.alerts} onChange={second("alerts")} />} />
        <FormControl>
          <FormLabel id="shipping">Shipping</FormLabel>
          <RadioGroup row aria-labelledby="shipping" value={values.shipping} onChange={second("shipping")}>
            {["Standard", "Express"].map((name) => <FormControlLabel key={name} value={name} label={name} control={<Radio />} />)}
          </RadioGroup>
        </FormControl>
        <Typography id="discount">Discount</Typography>
        <Slider aria-labelledby="discount" sx={{ width: 200 }} value={values.discount} onChange={second("discount")} />
        <Rating name="rating" value={values.rating} onChange={second("rating")} />
      </Stack>
      <Stack {...row}>
        <LocalizationProvider dateAdapter={AdapterDayjs}>
          <DateField label="Start date" onChange={day("start")} />
          <DatePicker label="Due date" defaultValue={dayjs("2027-03-10")} onChange={day("due")} />
        </LocalizationProvider>
        <Button aria-haspopup="true" onClick={(event) => setMenu(event.currentTarget)}>Actions</Button>
        <Button onClick={() => setDraft("")}>Rename</Button>
        <IconButton aria-label="Edit" onClick={() => set("icon")("edit")}><EditIcon /></IconButton>
        <IconButton onClick={() => set("icon")("delete")}><DeleteIcon /></IconButton>
      </Stack>
      <Menu anchorEl={menu} open={Boolean(menu)} onClose={() => setMenu(null)}>
        {["Duplicate", "Archive"].map((name) => (
          <MenuItem key={name} onClick={() => { set("action")(name); setMenu(null); }}>{name}</MenuItem>
        ))}
      </Menu>
      <Dialog open={draft !== null} onClose={() => setDraft(null)}>
        <DialogTitle>Rename the report</DialogTitle>
        <DialogContent>
          <TextField label="New name" margin="dense" value={draft ?? ""} onChange={(event) => setDraft(event.target.value)} />
        </DialogContent>
        <DialogActions><Button onClick={() => { set("name")(draft); setDraft(null); }}>Save</Button></DialogActions>
      </Dialog>
      <Stack {...row}>
        <Tabs value={values.tab} onChange={second("tab")}>
          {["Summary", "History"].map((name) => <Tab key={name} value={name} label={name} />)}
        </Tabs>
        <Pagination count={8} page={values.page} onChange={second("page")} />
      </Stack>
      <div style={{ height: 420 }}>
        <DataGrid aria-label="Orders" rows={ROWS} columns={COLUMNS} checkboxSelection
          initialState={{ pagination: { paginationModel: { pageSize: 25 } } }}
          onSortModelChange={set("sort")} onRowSelectionModelChange={(model) => set("selected")([...model.ids])} />
      </div>
    </Stack>
  );
}

render(<Page />);
