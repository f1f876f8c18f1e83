%% Times a function inside the VM. It talks to otp-bisect through files in one folder:
%% `0.done' says that it is ready, `N.go' gives order N, and `N.done' its outcome.
-module(otp_bisect_call).
-export([main/0, halted/0, halted/1, halted/2, compile_sources/0, parse_transform/2]).
-export([is_error/1, clock/0, fail/2, idle/0]).
-export([undefined_function/3, undefined_lambda/3]).

%% Bytes. A quarter of what otp-bisect lets a program print.
-define(MOST_OUTPUT, 16#1000000).

-type work() :: fun(() -> term()).
-type errors() :: {Count :: number(), Latest :: term()}.
-record(caller, {
    %% Does the setup, untimed, and gives the work. One process does both.
    make :: fun(() -> work()),
    process :: pid() | undefined,
    first_call = to_come :: to_come | worked | gave_error,
    left_work = some :: otp_bisect_left_work:left()
}).
-record(order, {
    most_calls :: pos_integer(),
    most_time :: integer(),
    turns :: otp_bisect_turns:turns(),
    %% Until so many calls are made. Looking takes every scheduler, and so is done seldom.
    has_room = 0 :: non_neg_integer(),
    most_memory :: integer() | false,
    older_processes :: otp_bisect_left_work:older(),
    process_count :: pos_integer()
}).
-record(tally, {
    calls = 0 :: non_neg_integer(),
    time = 0 :: integer(),
    %% The part of the time that went into waiting for other processes.
    awaited = 0 :: integer(),
    errors = {0, none} :: errors(),
    result = halted :: term()
}).
%% With the tally up to the last batch that ended well, and whether the VM had no room for more.
-type made() :: {#caller{}, Calls :: non_neg_integer(), #tally{}, IsFull :: boolean()}.

-spec main() -> no_return().
main() ->
    register(?MODULE, self()),
    Ours =
        [otp_bisect_left_work, otp_bisect_load, otp_bisect_pasted, otp_bisect_result, otp_bisect_turns],
    _ = [code:load_file(M) || M <- Ours],
    %% We need these between calls, and the probes would count their loading as work.
    Needed = [io_lib, io_lib_format, io_lib_pretty, string, sys, timer, unicode],
    _ = code:ensure_modules_loaded(Needed),
    otp_bisect_load:prepare(),
    Caller = started(#caller{make = entry()}),
    tell("0.done", ""),
    obey(1, Caller).

-spec entry() -> fun(() -> work()).
entry() ->
    [Module | Names] = [list_to_atom(W) || W <- string:tokens(os:getenv("OTP_BISECT_CALL"), " ")],
    case code:ensure_loaded(Module) of
        {module, _} -> start_applications(string:tokens(os:getenv("OTP_BISECT_START", ""), " "));
        {error, Why} -> fail("cannot load the module ~tp: ~p", [Module, Why])
    end,
    case [{F, A} || F <- Names, A <- [0, 1], erlang:function_exported(Module, F, A)] of
        [{otp_bisect_maker, 0} | _] -> fun Module:otp_bisect_maker/0;
        [{Name, 0} | _] -> fun() -> fun Module:Name/0 end;
        [{Name, 1} | _] -> fun() -> fun() -> Module:Name([]) end end;
        [] -> fail("~tp exports none of ~tp with arity 0 or 1", [Module, Names])
    end.

-spec start_applications([string()]) -> ok.
start_applications([]) ->
    ok;
start_applications([Name | Names]) ->
    case application:ensure_all_started(list_to_atom(Name)) of
        {ok, _} -> start_applications(Names);
        {error, Why} -> fail("cannot start the application ~ts: ~tp", [Name, Why])
    end.

-spec obey(pos_integer(), #caller{}) -> no_return().
obey(Number, Before) ->
    Older = otp_bisect_left_work:older_processes(),
    [Order | Limits] = string:tokens(await(path(integer_to_list(Number) ++ ".go")), " "),
    {Caller, Outcome} = carry_out(Order, lists:map(fun list_to_integer/1, Limits), Older, Before),
    tell(integer_to_list(Number) ++ ".done", Outcome),
    obey(Number + 1, Caller).

-spec carry_out(string(), [integer()], otp_bisect_left_work:older(), #caller{}) ->
    {#caller{}, iodata()}.
carry_out("settle", [], _, #caller{process = undefined} = Caller) ->
    {Caller, ""};
carry_out("settle", [], _, #caller{process = Pid} = Caller) ->
    Pid ! {?MODULE, settle},
    %% What the first call left running may have ended it since. That is the next call's failure.
    Monitor = monitor(process, Pid),
    receive
        {Pid, settled} -> demonitor(Monitor, [flush]);
        {'DOWN', Monitor, _, _, _} -> true
    end,
    {Caller, ""};
carry_out("examine", Limits, Older, Before) ->
    Calls = fun() -> make_calls(Limits, Older, otp_bisect_turns:alone(), Before) end,
    {{Caller, _, #tally{time = Time, awaited = Awaited}, _}, Seen} = otp_bisect_examine:run(Calls),
    Halts = length([halts || Caller#caller.process =:= undefined]),
    {Caller, [[integer_to_list(Figure), $\s] || Figure <- Seen ++ [Time, Awaited, Halts]]};
carry_out("call", Limits, Older, Before) ->
    outcome(make_calls(Limits, Older, otp_bisect_turns:alone(), Before));
carry_out("turns", [OneCore | Limits], Older, #caller{process = Pid} = Before) ->
    Watched = hd([Pid || OneCore =:= 1, is_pid(Pid)] ++ [none]),
    Turns = otp_bisect_turns:open(os:getenv("OTP_BISECT_CONTROL"), Watched),
    outcome(make_calls(Limits, Older, Turns, Before)).

-spec make_calls([integer()], otp_bisect_left_work:older(), otp_bisect_turns:turns(), #caller{}) ->
    made().
make_calls([Calls, Time, Bytes], Older, Turns, Caller) ->
    Order = #order{
        most_calls = Calls,
        most_time = Time,
        turns = Turns,
        most_memory = Bytes > 0 andalso memory() + Bytes,
        older_processes = Older,
        process_count = erlang:system_info(process_count)
    },
    repeat(Caller, Order, #tally{}, #tally{}).

-spec outcome(made()) -> {#caller{}, iodata()}.
outcome({Caller, Made, Tally, IsFull}) ->
    #tally{calls = Timed, time = Took, errors = {Errors, Error}, result = Result} = Tally,
    Figures = [Made, Timed, Took, loading_time(), Errors, Caller#caller.left_work, IsFull],
    Head = io_lib:format("~b ~b ~b ~b ~w ~w ~w~n", Figures),
    Shown = unicode:characters_to_binary(io_lib:format("~0tP~n", [Error, 12])),
    flush_log(),
    {Caller, [Head, Shown | otp_bisect_result:lines(Result)]}.

%% Calls that work at first and then fail for good, as when a table is full, are not timed but
%% reported.
-spec repeat(#caller{}, #order{}, #tally{}, #tally{}) -> made().
repeat(Caller, #order{most_calls = Most} = Order, #tally{calls = Made} = Tally, Kept) ->
    IsLate = Made > 0 andalso otp_bisect_turns:spent(Order#order.turns) >= Order#order.most_time,
    if
        Made >= Most; IsLate ->
            otp_bisect_turns:close(Order#order.turns),
            {Caller, Made, Kept, false};
        Made < Order#order.has_room ->
            next_batch(Caller, Order, Tally, Kept);
        true ->
            %% The batches grow, so that reading the clock costs nothing beside the shortest call.
            Further = Order#order{has_room = min(Made + Made div 4 + 1, Most)},
            case Caller#caller.first_call =:= to_come orelse has_room(Order) of
                true ->
                    next_batch(Caller, Further, Tally, Kept);
                false ->
                    otp_bisect_turns:close(Order#order.turns),
                    {Caller, Made, Kept, true}
            end
    end.

-spec next_batch(#caller{}, #order{}, #tally{}, #tally{}) -> made().
next_batch(Before, #order{turns = Earlier} = Last, #tally{calls = Made} = Tally, Kept) ->
    Turns = otp_bisect_turns:await(Earlier),
    Fitting =
        case otp_bisect_turns:left(Turns) of
            infinity -> infinity;
            Left -> max(Left, 0) * Made div max(Tally#tally.time, 1) + 1
        end,
    Count = min(Last#order.has_room - Made, Fitting),
    {Called, Failed, Timed} = batch(started(Before), Count, Tally),
    Took = Timed#tally.time - Tally#tally.time,
    Order = Last#order{turns = otp_bisect_turns:after_batch(Turns, Called#caller.process, Took)},
    {Caller, Sum} = with_left_work(Called, Order, Timed),
    case {Caller#caller.first_call, Failed} of
        {to_come, true} -> repeat(Caller#caller{first_call = gave_error}, Order, Sum, Sum);
        {to_come, false} -> repeat(Caller#caller{first_call = worked}, Order, Sum, Sum);
        {worked, true} -> repeat(Caller, Order, Sum, Kept);
        _ -> repeat(Caller, Order, Sum, Sum)
    end.

%% Whether more calls leave the VM far from its limits, and from ours on output.
-spec has_room(#order{}) -> boolean().
has_room(#order{most_memory = false}) ->
    true;
has_room(#order{most_memory = MostMemory}) ->
    Tables = [{atom_count, atom_limit}, {process_count, process_limit}, {port_count, port_limit}],
    Full = [N || {N, Limit} <- Tables, 2 * erlang:system_info(N) > erlang:system_info(Limit)],
    Output =
        case file:read_file_info("/proc/self/fd/1", [raw, {time, posix}]) of
            {ok, Info} -> element(2, Info);
            {error, _} -> 0
        end,
    Full =:= [] andalso Output < ?MOST_OUTPUT andalso memory() =< MostMemory.

-spec memory() -> non_neg_integer().
memory() ->
    try
        erlang:memory(total)
    catch
        error:notsup -> 0
    end.

-spec started(#caller{}) -> #caller{}.
started(#caller{process = undefined, make = Make} = Caller) ->
    {Pid, _} = spawn_monitor(fun() ->
        Work = Make(),
        _ = otp_bisect_pasted:end_setup(),
        _ = process_flag(error_handler, ?MODULE),
        serve(Work, ready, [])
    end),
    case reply(Pid) of
        ready -> Caller#caller{process = Pid};
        halted -> fail("the setup halted the VM", [])
    end;
started(Caller) ->
    Caller.

-spec batch(#caller{}, pos_integer(), #tally{}) -> {#caller{}, LastFailed :: boolean(), #tally{}}.
batch(#caller{process = Pid} = Caller, Count, #tally{calls = Calls, time = Time} = Tally) ->
    Began = clock(),
    Pid ! {?MODULE, Count, Caller#caller.first_call =/= to_come, Tally},
    case reply(Pid) of
        {Failed, Sum, none} ->
            {Caller, Failed, Sum};
        %% Those processes may have had their turn on this scheduler, and be done already.
        {Failed, Sum, {others_active, Since}} ->
            {Caller, Failed, with_awaited(clock() - Since, Sum)};
        halted ->
            Sum = Tally#tally{calls = Calls + 1, time = Time + clock() - Began},
            {Caller#caller{process = undefined}, false, Sum}
    end.

-spec reply(pid()) -> term().
reply(Pid) ->
    receive
        {Pid, Reply} ->
            Reply;
        {halted, 0} ->
            exit(Pid, kill),
            receive {'DOWN', _, _, Pid, _} -> halted end;
        {halted, Status} ->
            fail("the workload halted with ~tp", [Status]);
        {'DOWN', _, _, Pid, Reason} ->
            fail("the workload crashed: ~tP", [Reason, 40])
    end.

%% The loop of the process that makes the calls. It keeps the first one's result until the next order.
-spec serve(work(), term(), [term()]) -> no_return().
serve(Work, Reply, Answer) ->
    ?MODULE ! {self(), Reply},
    receive
        {?MODULE, settle} ->
            _ = [otp_bisect_result:write_answer(path("answer"), Term) || Term <- Answer],
            %% On the heap that the first call has grown, the next would be spared most
            %% collections. The second collection makes the setup's data old again.
            _ = [garbage_collect(self(), [{type, Type}]) || Type <- [major, minor]],
            serve(Work, settled, []);
        {?MODULE, Count, IsRepeat, #tally{calls = Calls, time = Time, errors = Earlier} = Tally} ->
            _ = Calls =:= 0 andalso otp_bisect_pasted:reset(),
            otp_bisect_turns:stamp(),
            Began = clock(),
            {Last, Errors} = calls(Work, Count, IsRepeat, Earlier),
            Took = clock() - Began,
            AreOthersActive = otp_bisect_left_work:is_any_other_active(),
            otp_bisect_turns:stamp(),
            Sum = Tally#tally{
                calls = Calls + Count,
                time = Time + Took,
                errors = count_listed(Last, Count, Errors),
                result = otp_bisect_result:of_call(Last)
            },
            Others = hd([{others_active, clock()} || AreOthersActive] ++ [none]),
            serve(Work, {is_error(Last), Sum, Others}, [Last || not IsRepeat])
    end.

-spec calls(work(), pos_integer(), boolean(), errors()) -> {term(), errors()}.
calls(Work, Left, IsRepeat, Errors) ->
    Result =
        try
            Work()
        catch
            _:Reason when IsRepeat -> {'EXIT', Reason}
        end,
    case Left of
        1 -> {Result, count(Result, Errors)};
        _ -> calls(Work, Left - 1, IsRepeat, count(Result, Errors))
    end.

%% As the error handler of the process that makes the calls, we time the loading of modules.
-spec undefined_function(module(), atom(), list()) -> term().
undefined_function(Module, Function, Arguments) ->
    Began = clock(),
    _ = erlang:module_loaded(Module) orelse
        (code:ensure_loaded(Module) =:= {module, Module} andalso
            erlang:send(?MODULE, {loaded, clock() - Began})),
    error_handler:undefined_function(Module, Function, Arguments).

-spec undefined_lambda(module(), fun(), list()) -> term().
undefined_lambda(Module, Fun, Arguments) ->
    error_handler:undefined_lambda(Module, Fun, Arguments).

-spec loading_time() -> integer().
loading_time() ->
    receive
        {loaded, Time} -> Time + loading_time()
    after 0 -> 0
    end.

-spec with_left_work(#caller{}, #order{}, #tally{}) -> {#caller{}, #tally{}}.
with_left_work(#caller{process = Pid, left_work = Before} = Caller, Order, Tally) ->
    {Left, Waited} =
        otp_bisect_left_work:await(Before, Pid, Order#order.older_processes, Order#order.process_count),
    {Caller#caller{left_work = Left}, with_awaited(Waited, Tally)}.

-spec with_awaited(integer(), #tally{}) -> #tally{}.
with_awaited(Waited, #tally{time = Time, awaited = Awaited} = Tally) ->
    Tally#tally{time = Time + Waited, awaited = Awaited + Waited}.

%% A call that gives up is quick, and must not pass for one that did its work. Of a list of
%% results only the first is looked at, since this is timed too.
-spec count(term(), errors()) -> errors().
count(Atom, {Count, _}) when
    Atom =:= error; Atom =:= notsup; Atom =:= enotsup; Atom =:= not_supported; Atom =:= unsupported
->
    {Count + 1, Atom};
count(Tuple, {Count, _}) when
    element(1, Tuple) =:= error; element(1, Tuple) =:= 'EXIT'; element(1, Tuple) =:= badrpc
->
    {Count + 1, Tuple};
count(#{'__exception__' := true} = Exception, {Count, _}) ->
    {Count + 1, Exception};
count({Microseconds, Timed}, Errors) when is_integer(Microseconds) ->
    count(Timed, Errors);
count([First | _], Errors) when not is_list(First) ->
    count(First, Errors);
count(_, Errors) ->
    Errors.

%% The rest of a list is looked at once the clock has stopped, and stands for its whole batch.
-spec count_listed(term(), pos_integer(), errors()) -> errors().
count_listed([First | Rest] = List, Calls, {Count, _} = Errors) when length(Rest) > 0 ->
    case [Result || not is_error(First), Result <- Rest, is_tuple(Result), is_error(Result)] of
        [] -> Errors;
        [Error | _] = Failed -> {Count + Calls * length(Failed) / length(List), Error}
    end;
count_listed({Microseconds, Timed}, Calls, Errors) when is_integer(Microseconds) ->
    count_listed(Timed, Calls, Errors);
count_listed(_, _, Errors) ->
    Errors.

-spec is_error(term()) -> boolean().
is_error(Result) ->
    element(1, count(Result, {0, none})) > 0.

%% The crash of a process that nobody is linked to shows only in the log.
-spec flush_log() -> ok.
flush_log() ->
    try
        _ = [sys:get_state(Name) || Name <- [logger_proxy, logger], whereis(Name) =/= undefined],
        logger_std_h:filesync(default)
    catch
        _:_ -> ok
    end.

-spec await(file:filename()) -> string().
await(Path) ->
    case prim_file:read_file(Path) of
        {ok, Text} -> binary_to_list(Text);
        {error, _} -> receive after 5 -> await(Path) end
    end.

-spec tell(string(), iodata()) -> ok.
tell(Name, Text) ->
    ok = file:write_file(path("draft"), Text),
    ok = file:rename(path("draft"), path(Name)).

-spec path(string()) -> file:filename().
path(Name) ->
    filename:join(os:getenv("OTP_BISECT_CONTROL"), Name).

-spec clock() -> integer().
clock() ->
    erlang:convert_time_unit(erlang:monotonic_time(), native, 1000000000).

-spec fail(io:format(), [term()]) -> no_return().
fail(Format, Arguments) ->
    tell("failed", unicode:characters_to_binary(io_lib:format(Format, Arguments))),
    timer:sleep(infinity).

%% The work, when it is a module's compile time that is judged.
-spec compile_sources() -> ok.
compile_sources() ->
    Options = [binary, report_errors, {i, "."}, {i, "include"}, {i, "../include"}],
    Compile = fun(File) -> {ok, _, _} = compile:file(File, Options) end,
    Own = filelib:wildcard("*.erl"),
    Pasted = filelib:wildcard(".otp-bisect/pasted/*.erl"),
    lists:foreach(Compile, Own ++ [F || F <- Pasted, not lists:member(filename:basename(F), Own)]).

%% Scripts often end by halting the VM. That must end the call, and leave the VM to the probes.
-spec parse_transform(term(), [term()]) -> term().
parse_transform({call, At, {remote, _, {_, _, timer}, {_, _, sleep}}, [{atom, _, infinity}]}, _) ->
    {call, At, {remote, At, {atom, At, ?MODULE}, {atom, At, idle}}, []};
parse_transform({call, At, Function, Arguments}, Options) ->
    Called =
        case length(Arguments) =< 2 andalso halts(Function) of
            true -> {remote, At, {atom, At, ?MODULE}, {atom, At, halted}};
            false -> parse_transform(Function, Options)
        end,
    {call, At, Called, parse_transform(Arguments, Options)};
parse_transform({attribute, _, _, _} = Attribute, _) ->
    Attribute;
parse_transform(Tuple, Options) when is_tuple(Tuple) ->
    list_to_tuple(parse_transform(tuple_to_list(Tuple), Options));
parse_transform(List, Options) when is_list(List) ->
    [parse_transform(Item, Options) || Item <- List];
parse_transform(Leaf, _) ->
    Leaf.

%% In place of timer:sleep(infinity), which could not be told from a pause in some work.
-spec idle() -> no_return().
idle() ->
    receive after infinity -> ok end.

-spec halts(term()) -> boolean().
halts({atom, _, halt}) -> true;
halts({remote, _, {atom, _, erlang}, {atom, _, halt}}) -> true;
halts({remote, _, {atom, _, init}, {atom, _, stop}}) -> true;
halts(_) -> false.

-spec halted() -> no_return().
halted() -> halted(0).

-spec halted(term(), list()) -> no_return().
halted(Status, _Options) -> halted(Status).

-spec halted(term()) -> no_return().
halted(Status) ->
    case whereis(?MODULE) of
        undefined -> erlang:halt(Status);
        Timer -> Timer ! {halted, Status}, exit(self(), kill), timer:sleep(infinity)
    end.
