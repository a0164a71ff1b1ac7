(* Prints what the compiler's own libraries make of a bytecode executable: for each call, the offset that
   it returns to, its line and column, and its result's type. *)
let section file name =
  let length = in_channel_length file in
  seek_in file (length - 16);
  let count = input_binary_int file in
  let list = length - 16 - (8 * count) in
  let rec find i stop =
    seek_in file (list + (8 * i));
    let found = really_input_string file 4 in
    let start = stop - input_binary_int file in
    if found = name then seek_in file start else find (i - 1) start
  in
  find (count - 1) list

let () =
  let file = open_in_bin Sys.argv.(1) in
  Format.set_margin 100_000;
  Format.set_max_indent 99_000;
  section file "DBUG";
  for _ = 1 to input_binary_int file do
    let base = input_binary_int file in
    let events : Instruct.debug_event list = input_value file in
    let (_ : string list) = input_value file in
    events
    |> List.iter (fun (e : Instruct.debug_event) ->
           match e.ev_kind with
           | Event_after t ->
               let start = e.ev_loc.loc_start in
               Printtyp.wrap_printing_env ~error:false Env.empty @@ fun () ->
               Format.printf "%#x %d %d %a@." (base + e.ev_pos) start.pos_lnum
                 (start.pos_cnum - start.pos_bol + 1) Printtyp.type_scheme t
           | _ -> ())
  done
