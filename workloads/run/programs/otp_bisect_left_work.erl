%% A call lasts until the processes that it spawned or woke have ended, or wait for new work.
%% Times are nanoseconds.
-module(otp_bisect_left_work).
-export([older_processes/0, is_any_other_active/0, await/4]).
-export_type([older/0, left/0]).
-import(otp_bisect_call, [clock/0]).

%% Processes that are busy for longer may never end, so we stop waiting.
-define(LONGEST_WAIT, 3000000000).
-define(REST_MILLISECONDS, 5).
-define(MOST_IDLE_REDUCTIONS, 50).

%% The processes from before the calls. Those in the background work without any call.
-type older() :: #{pid() | undefined => idle | background}.
%% What the last calls left to other processes. After `endless', nothing is waited for.
-type left() :: none | some | endless.

-spec older_processes() -> older().
older_processes() ->
    Before = maps:from_list([{Pid, reductions(Pid)} || Pid <- processes()]),
    receive after ?REST_MILLISECONDS -> ok end,
    Kind = fun(Pid, Earlier) ->
        case reductions(Pid) - Earlier > ?MOST_IDLE_REDUCTIONS orelse is_busy(Pid, Before) of
            true -> background;
            false -> idle
        end
    end,
    maps:map(Kind, Before).

-spec reductions(pid()) -> non_neg_integer().
reductions(Pid) ->
    lists:sum([Count || {reductions, Count} <- [process_info(Pid, reductions)]]).

-spec is_any_other_active() -> boolean().
is_any_other_active() ->
    erlang:statistics(total_active_tasks_all) > 1.

%% After some calls, before which there were `Count' processes. Also gives how long it waited.
-spec await(left(), Caller :: pid() | undefined, older(), pos_integer()) -> {left(), integer()}.
await(endless, _, _, _) ->
    {endless, 0};
await(Left, Caller, Older, Count) ->
    %% To look at every process takes long. A server that sleeps in its work is no active task.
    IsLikely =
        Left =:= some orelse is_any_other_active() orelse erlang:system_info(process_count) > Count,
    Began = clock(),
    Deadline = Began + ?LONGEST_WAIT,
    case IsLikely andalso await_idle(Count, Older#{Caller => background}, Began, Deadline) of
        Ended when Ended =:= false; Ended =:= Began -> {none, 0};
        Ended when Ended < Deadline -> {some, Ended - Began};
        Ended -> {endless, Ended - Began}
    end.

%% Gives the time at which the last of them was busy.
-spec await_idle(pos_integer(), older(), integer(), integer()) -> integer().
await_idle(Count, Older, LastBusy, Deadline) ->
    %% processes/0 goes through the whole table, which takes milliseconds.
    All =
        case erlang:system_info(process_count) > Count of
            true -> processes();
            false -> maps:keys(Older)
        end,
    Awaited = [Pid || Pid <- All, maps:get(Pid, Older, new) =/= background],
    %% A status comes at once. While we wait for other answers, the active ones could finish unseen.
    Busy =
        case lists:filter(fun is_active/1, Awaited) of
            [] -> [Pid || Pid <- Awaited, is_busy(Pid, Older)];
            Active -> Active
        end,
    case LastBusy < Deadline andalso (Busy =/= [] orelse has_missed_one(Older)) of
        true ->
            _ = [await_one(Pid, monitor(process, Pid), Older, Deadline) || Pid <- Busy],
            await_idle(Count, Older, clock(), Deadline);
        false ->
            LastBusy
    end.

%% Processes that pass work to each other may each be waiting at the moment when it is looked at.
-spec has_missed_one(older()) -> boolean().
has_missed_one(Older) ->
    IsAnyAtWork = fun() -> erlang:statistics(total_active_tasks) > 1 end,
    IsAtWork = fun({Pid, Kind}) ->
        Kind =:= background andalso is_pid(Pid) andalso Pid =/= self() andalso is_active(Pid)
    end,
    IsAnyAtWork() andalso not lists:any(IsAtWork, maps:to_list(Older)) andalso IsAnyAtWork().

-spec await_one(pid(), reference(), older(), integer()) -> true.
await_one(Pid, Monitor, Older, Deadline) ->
    case clock() < Deadline andalso is_busy(Pid, Older) of
        true ->
            %% To look more often would be work of our own, which the probes would take for a cause.
            receive
                {'DOWN', Monitor, _, _, _} -> true
            after 1 -> await_one(Pid, Monitor, Older, Deadline)
            end;
        false ->
            demonitor(Monitor, [flush])
    end.

-spec is_active(pid()) -> boolean().
is_active(Pid) ->
    not lists:member(process_info(Pid, status), [{status, waiting}, {status, suspended}, undefined]).

-spec is_busy(pid(), #{pid() => term()}) -> boolean().
is_busy(Pid, Older) ->
    Sleeps = [{timer, sleep, 1}, {'Elixir.Process', sleep, 1}],
    case process_info(Pid, [status, current_function, initial_call]) of
        [{_, waiting}, {_, {In, _, _}}, _] when
            In =:= gen; In =:= code_server; In =:= io; In =:= file
        ->
            awaits_older(Pid, Older);
        %% One that was spawned only to sleep has no work to come back to.
        [{_, waiting}, {_, Now}, {_, First}] -> lists:member(Now, Sleeps -- [First]);
        [{_, Status} | _] -> Status =/= suspended;
        undefined -> false
    end.

%% It has sent a request, and monitors the server. One that the call spawned is looked at itself.
-spec awaits_older(pid(), #{pid() => term()}) -> boolean().
awaits_older(Pid, Older) ->
    IsOlder = fun
        ({Name, _Node}) -> maps:is_key(whereis(Name), Older);
        (Server) -> maps:is_key(Server, Older)
    end,
    lists:any(IsOlder, [S || {_, All} <- [process_info(Pid, monitors)], {process, S} <- All]).
