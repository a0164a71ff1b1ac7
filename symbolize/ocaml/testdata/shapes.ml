(* Calls whose results have every form of type, and functions whose bindings are easy to confuse. *)
let[@inline never] keep x = x

module type S = sig type t type u val x : t end
module Names = Set.Make (String)

class point = object method x = 0 method private secret = 1 method move (_ : int) = () end
class ['a] cell (v : 'a) = object method get = v end

type color = [ `Red | `Green ]
type record = { each : 'a. 'a list -> 'a list }

let shape () = Some (keep (fun b -> if b then `Yes 1 else `No))
let shape () = Some (keep (function `A x -> x + 1 | `B -> 0))
let shape () = Some (keep (fun x -> match x with `A -> x | `B _ -> `A))
let shape () = Some (keep (fun x -> (match x with `A n -> n + 1), (match x with `A s -> s ^ "")))
let shape () = Some (keep (fun (c : [< color ]) (d : [> color ]) (e : color) -> (c, d, e)))
let rec cyclic = function `Cons (_, rest) -> 1 + keep cyclic rest | `Nil -> 0
let shape () = Some (keep (fun o -> (o#size + 1, o)))
let shape () = Some (keep (object (self) method me = self method n = 1 end))
let shape () = Some (keep (fun (p : #point) (c : int #cell) -> (p, c, new point)))
let shape () = Some (keep (fun (o : < id : 'a 'b. 'a -> 'b -> 'a >) -> o))
let shape () = Some (keep (fun (m : (module S with type t = int and type u = string list)) -> m))
let shape () = Some (keep (fun ?(a = 1) ~b ?c (d, e) -> (a + b, c, (d, e))))
let shape () = Some (keep (fun (x : 'key) (y : 'a) z -> [| (x, [ y ], fun () -> z) |]))
let shape () = Some (keep (fun (s : Set.Make(String).t) (t : (int, Names.t) Hashtbl.t) -> (s, ref t)))
let shape () = Some (keep (fun r -> keep r.each))

let plain a b = a + b
let rec even n = n = 0 || odd (n - 1)
and odd n = n <> 0 && even (n - 1)
let ( +: ) a b = a ^ b
let shadowed (x : int) = keep x
let shadowed x = keep (shadowed (String.length x) > 0)
let outer l = let inner c = Char.code c in keep (List.map inner l)

module First = struct let same (x : int) = keep x let used = keep (same 1) end
module Second = struct let same (x : string) = keep x end

let last = keep 1
let last (x : float) = keep x
